def total(prices):
    return sum(prices)


def refund(order):
    amount = 0
