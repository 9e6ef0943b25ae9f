name: colonnade
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. PostgreSQL's headers need this sysroot, and the sysroot needs this compiler.
  - gxx_linux-64=14
  - sysroot_linux-64=2.17
  - cmake>=3.25
  - ninja
  # The extension.
  - postgresql=18
  - libhwy=1.4
  - zstd=1.5
  - lz4-c=1.10
  - xxhash=0.8
  - libarrow=25
  - libparquet=25
  # Tests and benchmarks.
  - gtest
  - python=3.12
  - psycopg=3
  - pytest
  - pytest-xdist
  - pyarrow=25
  - python-duckdb
  # Linters.
  - clang-tools
  - ruff
  - mypy
