"""The package's test: both of its libraries work in a server that has nothing from the checkout."""

from harness import Cluster

with Cluster() as cluster, cluster.connect() as db:
    db.execute("CREATE TABLE numbers USING colonnade AS SELECT generate_series(1, 100000) AS n")
    assert db.value("SELECT sum(n) FROM numbers") == 5_000_050_000
    assert db.value("SELECT colonnade.export_parquet('numbers', %s)", [f"{cluster.folder}/n.parquet"]) == 100_000
