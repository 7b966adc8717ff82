PYTHON ?= python3
LAB_PACKAGES := podman runc mmdebstrap debian-archive-keyring apt-cacher-ng iproute2 openssh-client gnupg
SCENARIOS := training_cluster single_host maas_rack
SLOW_SCENARIOS := components image terraform maas_repair first_run gpu_stack training_job health large_cluster \
	repair explain team adopt kubernetes kubernetes_alone kubernetes_three_hosts recovery takeover fail_closed \
	same_result installed slurm_upgrade newest_slurm driver_build virtual_machines
# Molecule finds this file by itself only in a git checkout.
MOLECULE := molecule --base-config .config/molecule/config.yml
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: env lab-packages demo test test-full bench lint unit scenarios sanity docs lock
.NOTPARALLEL:

env: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Railyard needs Python 3.11 or later. Set PYTHON.")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	@echo "Installing the Python packages of requirements.lock into .venv"
	@test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	@.venv/bin/pip install --quiet --require-hashes --requirement requirements.lock
	@.venv/bin/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

lab-packages:
	@tools/install-packages $(LAB_PACKAGES)

demo: env lab-packages
	@tools/demo

test: export PYTEST_ADDOPTS += -m "not slow"
test: lint unit scenarios

test-full: SCENARIOS += $(SLOW_SCENARIOS)
test-full: LAB_PACKAGES += qemu-system-x86 e2fsprogs git age ipmitool openipmi openssl
test-full: lint unit scenarios

lint: env
	ruff check .
	ruff format --check .
	mypy
	ansible-lint --offline

unit: env
	pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

# The scenarios share one lab's image and package cache, and leave your own lab alone.
scenarios: export RAILYARD_LAB := test
scenarios: env lab-packages
	export RAILYARD_FAILURES="$$(mktemp)"; trap 'railyard lab down; cat "$$RAILYARD_FAILURES"; rm "$$RAILYARD_FAILURES"' EXIT; \
		for name in $(SCENARIOS); do $(MOLECULE) test --scenario-name $$name || exit; done

bench: export RAILYARD_LAB := test
bench: export PYTHONPATH := .:tests/providers:tests/unit:molecule/common
bench: env lab-packages
	python benchmarks/maas_inventory.py
	python benchmarks/repair_simulation.py
	python benchmarks/report.py
	trap 'railyard lab down' EXIT; python benchmarks/moving_jobs.py && python benchmarks/cluster.py

# ansible-test wants an installed collection, and fetches its own tools.
sanity: env
	cd "$$(mktemp -d)" && ansible-galaxy collection install -p . "$(CURDIR)" && \
		cd ansible_collections/railyard/gpu && ansible-test sanity --python "$$(python -V | grep -o '3\.[0-9]*' | head -1)"

docs: env
	python -m tools.docs

# Needs uv.
lock:
	uv pip compile --universal --python-version 3.11 --generate-hashes --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
