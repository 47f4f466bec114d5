import sqlite3

from corewise.workloads.programs import begin

database = sqlite3.connect(":memory:")
database.executescript("""
    create table customers(id integer primary key, name text, region int);
    create table orders(id integer primary key, customer int, amount int);
    with recursive numbers(i) as (select 0 union all select i + 1 from numbers limit 250000)
    insert into customers select i, printf('customer-%030d', i), i % 97 from numbers;
    insert into orders select id, (id * id % 1000003 * 7919 + id) % 250000, id % 1000 from customers;
""")
begin()
for _ in range(10):
    database.execute(
        "select sum(amount * region) from orders cross join customers c on c.id = customer"
    ).fetchall()
