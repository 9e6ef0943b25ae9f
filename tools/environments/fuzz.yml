# What `make fuzz` adds to environment.yml. It is kept apart because it is large, and CI only replays the corpora.
name: colonnade-fuzz
channels:
  - conda-forge
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1  # libFuzzer and the sanitizers.
  - llvm-tools=22.1  # For names in reports.
  - sysroot_linux-64=2.17
