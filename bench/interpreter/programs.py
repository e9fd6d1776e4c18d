"""`interpreter` in Python: the programs of `project`. Usage: programs.py loops|calls|strings|arrays|decimals ROUNDS"""

import json
import sys
import time
from decimal import ROUND_HALF_UP, Decimal


def loops(rounds: int) -> int:
    total = 0
    for turn in range(1, rounds + 1):
        day = 1
        while day <= 5:
            if (turn + day) % 7 < 5:
                total += day * 8
            else:
                total -= 1
            day += 1
    return total


class Account:
    def __init__(self) -> None:
        self._balance = 0

    def deposit(self, amount: int) -> None:
        self._balance += amount

    def balance(self) -> int:
        return self._balance


def fee(amount: int) -> int:
    return 5 if amount > 600 else 2


def net(amount: int) -> int:
    return amount - fee(amount)


def calls(rounds: int) -> int:
    account = Account()
    total = 0
    for turn in range(1, rounds + 1):
        account.deposit(net(100 + turn % 1000))
        total += account.balance() % 10
    return total


def strings(rounds: int) -> int:
    total = 0
    for turn in range(1, rounds + 1):
        line = f"INV-{turn};  ada lovelace ;London"
        fields = line.split(";")
        name = fields[1].strip().upper()
        label = f"{name.replace(' ', '_')}/{fields[0][4:8]}"
        total += len(label) + line.find("London") + 1
    return total


def arrays(rounds: int) -> int:
    total = 0
    scores: list[int] = []
    counts = [0] * 10
    for turn in range(1, rounds + 1):
        scores.append(turn * 7919 % 10007)
        if len(scores) == 100:
            scores.sort()
            for rank, score in enumerate(scores, 1):
                total += rank * score
            while scores:
                counts[scores.pop() % 10] += 1
    return total + counts[0]


def decimals(rounds: int) -> int:
    base, step, rate, tax_rate, cent = map(Decimal, ("1000.25", "12.34", "0.0375", "0.19", "0.01"))
    total = Decimal(0)
    for turn in range(1, rounds + 1):
        principal = base + turn % 1000 * step
        interest = (principal * rate * 30 / 365).quantize(cent, ROUND_HALF_UP)
        tax = (interest * tax_rate).quantize(cent, ROUND_HALF_UP)
        total += interest - tax
    return int(total * 100)


def main(name: str, rounds: str) -> None:
    program = {each.__name__: each for each in (loops, calls, strings, arrays, decimals)}[name]
    started = time.perf_counter()
    total = program(int(rounds))
    print(json.dumps({"seconds": time.perf_counter() - started, "total": total}))


if __name__ == "__main__":
    main(*sys.argv[1:])
