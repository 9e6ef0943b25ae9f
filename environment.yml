name: colonnade
channels:
  - conda-forge
dependencies:
  # Toolchain. PostgreSQL's headers need this sysroot, and the sysroot needs this compiler.
  - gxx_linux-64=14
  - sysroot_linux-64=2.17
  - cmake=4
  - ninja=1.13
  # The extension.
  - postgresql=18
  - libhwy=1.4
  - zstd=1.5
  - lz4-c=1.10
  - xxhash=0.8
  - snappy=1.2
  - zlib=1.3
  - nlohmann_json=3.12
  - libarrow=25
  - libparquet=25
  # Tests and benchmarks.
  - gtest=1.18
  - python=3.12
  - psycopg=3.3
  - pytest=9
  - pytest-xdist=3
  - pyarrow=25
  - python-duckdb=1.5
  - matplotlib-base=3
  # Linters.
  - clang-tools=22.1
  - clang-22=22.1  # For the headers that clang-tidy needs.
  - ruff=0.16
  - mypy=1.20
