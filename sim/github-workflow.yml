# Copy to .github/workflows/core.yml, in a repository whose core/ came from `hwmodel verilog`.
name: core
on: [push, pull_request]

jobs:
  cosimulate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        simulator: [icarus, verilator]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/hwmodel  # the simulator, which hwmodel installs
          key: hwmodel-${{ runner.os }}-${{ matrix.simulator }}
      - run: pip install -r requirements.txt  # which names hwmodel's wheel or git URL
      - run: make -C core/testbench SIM=${{ matrix.simulator }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: mismatch-${{ matrix.simulator }}
          path: |
            core/testbench/results.xml
            core/testbench/mismatch.*
