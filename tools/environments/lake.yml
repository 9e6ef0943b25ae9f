# Runs the tests of Iceberg tables and object stores. pyiceberg is built for another Python than the main environment's.
name: colonnade-lake
channels:
  - conda-forge
dependencies:
  - python=3.13
  - psycopg=3.2
  - pytest=9
  - pyarrow
  - pyiceberg=0.11
  - sqlalchemy=2  # For pyiceberg's catalog.
  - moto=5
