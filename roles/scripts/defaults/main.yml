---
scripts_all: []
scripts_controller: []
scripts_login: []
scripts_compute: []
scripts_prolog: []
scripts_epilog: []
scripts_controller_prolog: []
scripts_controller_epilog: []
