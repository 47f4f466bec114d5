import duckdb

from corewise.workloads.programs import begin

database = duckdb.connect(config={"threads": 1})
database.execute("""
    create table customers as select hash(i) as id, i % 97 as region from range(400000) t(i);
    create table orders as select hash((hash(i + 7) % 400000)::bigint) as customer, i % 1000 as amount
    from range(8000000) t(i)
""")
begin()
for _ in range(10):
    database.execute("select sum(amount * region) from orders join customers on id = customer").fetchall()
