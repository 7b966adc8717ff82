---
adopt_dir: adopted
adopt_confirm:
