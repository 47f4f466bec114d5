from corewise.workloads.programs import begin

KEYS = 150_000


class Account:
    def __init__(self, balance: int) -> None:
        self.history = [balance]


keys = [f"account-{number}" for number in range(KEYS)]
accounts, state, total = {key: Account(len(key)) for key in keys}, 1, 0
begin()
for step in range(10**7):
    state = (state * 1103515245 + 12345) % (1 << 31)
    key = keys[state % KEYS]
    total += accounts[key].history[0]
    if step % 4 == 0:
        accounts[key] = Account(step)
