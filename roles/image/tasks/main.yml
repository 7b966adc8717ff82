---
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight}

- name: Set apt's proxy and pins
  ansible.builtin.import_role: {name: railyard.gpu.base, tasks_from: apt}

- name: Add NVIDIA's repositories
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply}

- name: Prepare for the RDMA stack
  ansible.builtin.import_role: {name: railyard.gpu.rdma, tasks_from: sources}

- name: Prepare for the Lustre client
  ansible.builtin.import_role: {name: railyard.gpu.lustre, tasks_from: sources}

- name: Add Slurm's user and repository
  ansible.builtin.import_role: {name: railyard.gpu.slurm, tasks_from: repository}

- name: Install the driver
  ansible.builtin.import_role: {name: railyard.gpu.nvidia, tasks_from: apply}

- name: Fetch Enroot, and install the container toolkit
  ansible.builtin.import_role: {name: railyard.gpu.container_toolkit, tasks_from: apply}

- name: Copy your package files
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.path }}"
    mode: "0644"
  loop: "{{ image_plan.uploads }}"
  diff: false

- name: Install the packages of a GPU node
  railyard.gpu.ensure:
    packages: "{{ image_plan.packages }}"
    debs: "{{ image_plan.debs }}"

- name: Build nccl-tests
  ansible.builtin.import_role: {name: railyard.gpu.nccl_tests, tasks_from: apply}

- name: Remove what belongs to one machine
  ansible.builtin.import_tasks: seal.yml
