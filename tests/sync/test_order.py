from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from docweir.sync.order import Order


@given(st.lists(st.sampled_from("abc"), max_size=30), st.randoms(use_true_random=False))
def test_each_record_keeps_its_order_and_waits_for_no_other(records, random):
    order, unread = Order(), list(enumerate(records))
    in_flight, ended = [], defaultdict(list)
    while unread or len(order):
        if unread and (not in_flight or random.random() < 0.5):
            sequence, record = unread.pop(0)
            order.admit(record, sequence)
        else:
            sequence = in_flight.pop(random.randrange(len(in_flight)))
            ended[records[sequence]].append(sequence)
            order.release(records[sequence])
        while order.ready:
            in_flight.append(order.ready.popleft())
        read = records[: len(records) - len(unread)]
        unfinished = {record for record in read if len(ended[record]) < read.count(record)}
        assert sorted(records[sequence] for sequence in in_flight) == sorted(unfinished)
    for record, sequences in ended.items():
        assert sequences == [n for n, other in enumerate(records) if other == record]
