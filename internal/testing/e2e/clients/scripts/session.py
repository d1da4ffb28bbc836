"""Usage: session.py confluent|pure BOOTSTRAP. Serves the JSON requests that remote.go sends."""

import json
import os
import sys

library, bootstrap = sys.argv[1:]
HEADERS = [("contract-version", b"1")]


def message(partition, offset, key, value):
    return {"partition": partition, "offset": offset, "key": key.decode(), "value": value.decode()}


class Session:
    """The transaction methods, which have the same names in both libraries."""

    producer = None

    def begin(self):
        self.producer.begin_transaction()

    def commit(self):
        self.producer.commit_transaction()

    def abort(self):
        self.producer.abort_transaction()


class Confluent(Session):
    def __init__(self):
        import confluent_kafka

        self.kafka = confluent_kafka
        self.common = {"bootstrap.servers": bootstrap, "debug": "broker"}

    def open(self, producer):
        settings = {
            "compression.type": producer["codec"],
            "enable.idempotence": producer["idempotent"],
            "enable.gapless.guarantee": producer["gapless"],
            "linger.ms": 10000,
        }
        if producer["transactionalId"]:
            settings["transactional.id"] = producer["transactionalId"]
        self.topic, self.producer = producer["topic"], self.kafka.Producer(self.common | settings)
        # Messages that wait for metadata could be flushed in several batches.
        self.producer.list_topics(self.topic)
        if producer["transactionalId"]:
            self.producer.init_transactions()

    def send(self, messages):
        acks = [{} for _ in messages]
        for m, ack in zip(messages, acks):

            def report(error, sent, ack=ack):
                if error:
                    ack["error"] = error.str()
                else:
                    ack["offset"] = -1 if sent.offset() is None else sent.offset()

            self.producer.produce(self.topic, m["value"], m["key"], m["partition"], on_delivery=report, headers=HEADERS)
        self.producer.flush()
        return {"acks": acks}

    def consume(self, topic, group, count):
        consumer = self.kafka.Consumer(self.common | {"group.id": group, "auto.offset.reset": "earliest"})
        consumer.subscribe([topic])
        messages = []
        while len(messages) < count:
            m = consumer.poll()
            if m.error():
                raise self.kafka.KafkaException(m.error())
            messages.append(message(m.partition(), m.offset(), m.key(), m.value()))
        consumer.close()  # also commits the offsets
        return {"messages": messages}


class Pure(Session):
    def __init__(self):
        import kafka

        self.kafka = kafka
        sys.addaudithook(self.log_connection)

    @staticmethod
    def log_connection(event, args):
        if event == "socket.connect":
            sys.stderr.write("%%7| Connecting to ipv4#%s:%d\n" % args[1][:2])

    def open(self, producer):
        if self.producer:
            self.producer.close(timeout=1)
        self.topic = producer["topic"]
        self.producer = self.kafka.KafkaProducer(
            bootstrap_servers=bootstrap,
            compression_type=None if producer["codec"] == "none" else producer["codec"],
            enable_idempotence=producer["idempotent"],
            transactional_id=producer["transactionalId"] or None,
            linger_ms=10000,
        )
        if producer["transactionalId"]:
            self.producer.init_transactions()

    def send(self, messages):
        futures = [
            self.producer.send(self.topic, m["value"].encode(), m["key"].encode(), HEADERS, m["partition"])
            for m in messages
        ]
        self.producer.flush()
        return {"acks": [{"error": str(f.exception)} if f.failed() else {"offset": f.get().offset} for f in futures]}

    def consume(self, topic, group, count):
        consumer = self.kafka.KafkaConsumer(
            topic,
            bootstrap_servers=bootstrap,
            group_id=group,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
        )
        messages = [message(m.partition, m.offset, m.key, m.value) for _, m in zip(range(count), consumer)]
        consumer.commit()
        consumer.close()
        return {"messages": messages}


session = {"confluent": Confluent, "pure": Pure}[library]()
for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = getattr(session, request.pop("call"))(**request) or {}
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply), flush=True)
os._exit(0)  # a producer that has died may never finish closing
