# The server for `make PG_MAJOR=17`. The compiler, the libraries and the tools are those of environment.yml.
name: colonnade-17
channels:
  - conda-forge
dependencies:
  - postgresql=17
