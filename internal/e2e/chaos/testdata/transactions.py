"""Usage: transactions.py BOOTSTRAP TOPIC.

Runs a transaction for each line of standard input, a JSON array of [key, value],
and prints whether it was committed or aborted.
"""

import json
import sys

from confluent_kafka import KafkaException, Producer

PATIENCE = 60
bootstrap, topic = sys.argv[1:]
producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": topic, "linger.ms": 100})
producer.init_transactions(PATIENCE)
producer.list_topics(topic, PATIENCE)
for line in sys.stdin:
    producer.begin_transaction()
    try:
        for key, value in json.loads(line):
            producer.produce(topic, key=key, value=value, headers={"contract-version": "1"})
        producer.commit_transaction(PATIENCE)
        print("committed")
    except KafkaException as error:
        if not error.args[0].txn_requires_abort():
            raise
        producer.abort_transaction(PATIENCE)
        print("aborted")
