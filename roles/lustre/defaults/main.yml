---
lustre_modules: dkms
lustre_repository:
lustre_networks:
lustre_parameters: {}
