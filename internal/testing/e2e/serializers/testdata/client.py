"""Sends or reads orders with confluent-kafka's serializers. The only argument is a job, as JSON.

A consumer prints each order of the topic as a line of JSON, and exits at the end of the topic.

A producer registers its schema, and then needs the Schema Registry no more. It reads lines from its input:

  prefix ORDER   sends an order with the schema id before the payload
  header ORDER   sends an order with the schema's GUID in a header
  flush          waits until every order is acknowledged
  retry          waits until the first order has been sent three times, or is acknowledged

It prints the number of acknowledged orders when it is ready, and after each wait. It exits if an order fails.
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.serialization import MessageField, SerializationContext

job = json.loads(sys.argv[1])
topic, schema_file = job["Topic"], Path(job["SchemaFile"])


def registry():
    return SchemaRegistryClient({"url": job["Registry"]})


class Avro:
    def serializer(self, conf):
        from confluent_kafka.schema_registry.avro import AvroSerializer

        return AvroSerializer(registry(), schema_file.read_text(), conf=conf)

    def deserializer(self):
        from confluent_kafka.schema_registry.avro import AvroDeserializer

        return AvroDeserializer(registry())


class JSONSchema:
    def serializer(self, conf):
        from confluent_kafka.schema_registry.json_schema import JSONSerializer

        # The serializer would otherwise refuse the bad orders itself.
        return JSONSerializer(schema_file.read_text(), registry(), conf={**conf, "validate": False})

    def deserializer(self):
        from confluent_kafka.schema_registry.json_schema import JSONDeserializer

        return JSONDeserializer(None, schema_registry_client=registry())


class Protobuf:
    def __init__(self):
        from grpc_tools import protoc

        with tempfile.TemporaryDirectory() as out:
            if protoc.main(["protoc", f"-I{schema_file.parent}", f"--python_out={out}", schema_file.name]):
                sys.exit(f"protoc cannot compile {schema_file}")
            self.order = runpy.run_path(str(next(Path(out).glob("*_pb2.py"))))["Order"]

    def serializer(self, conf):
        from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

        serialize = ProtobufSerializer(self.order, registry(), conf)
        return lambda order, context: serialize(self.order(**order), context)

    def deserializer(self):
        from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer

        deserialize = ProtobufDeserializer(self.order, schema_registry_client=registry())
        return lambda data, context: {field.name: value for field, value in deserialize(data, context).ListFields()}


def produce(codec):
    serializers = {"prefix": codec.serializer({})}
    if job["Headers"]:
        # srfake gives a schema's GUID in response to a look-up, but not to a registration.
        serializers["header"] = codec.serializer(
            {"auto.register.schemas": False, "schema.id.serializer": header_schema_id_serializer}
        )
    for serialize in serializers.values():
        serialize(job["Sample"], SerializationContext(topic, MessageField.VALUE, []))

    acknowledged = transmitted = 0

    def on_delivery(error, _message):
        nonlocal acknowledged
        if error:
            raise KafkaException(error)
        acknowledged += 1

    def on_statistics(text):
        nonlocal transmitted
        transmitted = json.loads(text)["txmsgs"]  # counts a record each time that it is sent

    producer = Producer(
        {
            "bootstrap.servers": job["Bootstrap"],
            "enable.idempotence": True,
            "reconnect.backoff.max.ms": 500,
            "statistics.interval.ms": 250,
            "stats_cb": on_statistics,
            "on_delivery": on_delivery,
        }
    )
    print(acknowledged, flush=True)
    for line in sys.stdin:
        command, _, text = line.strip().partition(" ")
        if command == "flush":
            producer.flush()
            print(acknowledged, flush=True)
        elif command == "retry":
            while transmitted < 3 and not acknowledged:
                producer.poll(1)
            print(acknowledged, flush=True)
        else:
            order, context = json.loads(text), SerializationContext(topic, MessageField.VALUE, [])
            value = serializers[command](order, context)
            producer.produce(topic, value, str(order["id"]), headers=context.headers)


def consume(codec):
    deserialize, unread = codec.deserializer(), set(range(job["Partitions"]))
    consumer = Consumer(
        {"bootstrap.servers": job["Bootstrap"], "group.id": topic, "enable.auto.commit": False, "enable.partition.eof": True}
    )
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    while unread:
        for message in consumer.consume(1000, 0.1):
            if not message.error():
                order = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE, message.headers()))
                print(json.dumps(order, default=str))
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
            else:
                raise KafkaException(message.error())
    consumer.close()


role = {"producer": produce, "consumer": consume}[job["Role"]]
role({".avsc": Avro, ".proto": Protobuf, ".json": JSONSchema}[schema_file.suffix]())
