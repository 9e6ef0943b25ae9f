package:
  name: colonnade
  version: "0.2"

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" -DPG_CONFIG="$PREFIX/bin/pg_config"
    - cmake --build build -j "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    # PostgreSQL's headers need this sysroot, and the sysroot needs this compiler.
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.17.*
    - cmake
    - ninja
  host:
    - postgresql 18.*
    - libhwy 1.4.*
    - zstd
    - lz4-c
    - xxhash
    - snappy
    - zlib
    - nlohmann_json
    - libarrow 25.*
    - libparquet 25.*
  run:
    - postgresql 18.*

tests:
  - script: PYTHONPATH=tools python first_query.py
    requirements:
      run:
        - python 3.12.*
        - psycopg
    files:
      recipe:
        - first_query.py
      source:
        - README.md
        - tools/harness/*.py

about:
  summary: Columnar tables for PostgreSQL
  license: PostgreSQL
  license_file: LICENSE
