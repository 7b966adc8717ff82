---
explain_enabled: true
explain_port: 6821
