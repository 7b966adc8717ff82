---
name: test
"on": [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    name: Hosts on ${{ matrix.image }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        image: [debian-13, "ubuntu:24.04"]
    env:
      RAILYARD_LAB_IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
