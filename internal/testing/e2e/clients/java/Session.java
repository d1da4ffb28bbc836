import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Usage: Session BOOTSTRAP. Serves the JSON requests that remote.go sends. */
public final class Session {
    private static String bootstrap;
    private static String topic;
    private static KafkaProducer<String, String> producer;

    public static void main(String[] args) throws Exception {
        bootstrap = args[0];
        var json = new ObjectMapper();
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var request = json.readTree(line);
            var reply = json.createObjectNode();
            try {
                switch (request.get("call").asText()) {
                    case "open" -> open(request.get("producer"));
                    case "send" -> send(request.get("messages"), reply.putArray("acks"));
                    case "begin" -> producer.beginTransaction();
                    case "commit" -> producer.commitTransaction();
                    case "abort" -> producer.abortTransaction();
                    case "consume" -> consume(request, reply.putArray("messages"));
                    default -> throw new IllegalArgumentException(line);
                }
            } catch (KafkaException | IllegalStateException error) {
                reply.put("error", describe(error));
            }
            System.out.println(reply);
        }
    }

    private static String describe(Throwable error) {
        return error.getClass().getSimpleName() + ": " + error.getMessage();
    }

    private static void open(JsonNode settings) {
        if (producer != null) {
            producer.close(Duration.ZERO);
        }
        topic = settings.get("topic").asText();
        var properties = new Properties();
        properties.put("bootstrap.servers", bootstrap);
        properties.put("compression.type", settings.get("codec").asText());
        properties.put("enable.idempotence", settings.get("idempotent").asText());
        properties.put("linger.ms", "10000");
        String id = settings.get("transactionalId").asText();
        if (!id.isEmpty()) {
            properties.put("transactional.id", id);
        }
        producer = new KafkaProducer<>(properties, new StringSerializer(), new StringSerializer());
        if (!id.isEmpty()) {
            producer.initTransactions();
        }
    }

    private static void send(JsonNode messages, ArrayNode acks) throws InterruptedException {
        var futures = new ArrayList<Future<RecordMetadata>>();
        for (var m : messages) {
            var record = new ProducerRecord<>(
                    topic, m.get("partition").asInt(), m.get("key").asText(), m.get("value").asText());
            record.headers().add("contract-version", new byte[] {'1'});
            futures.add(producer.send(record));
        }
        producer.flush();
        for (var future : futures) {
            var ack = acks.addObject();
            try {
                ack.put("offset", future.get().offset());
            } catch (ExecutionException error) {
                ack.put("error", describe(error.getCause()));
            }
        }
    }

    private static void consume(JsonNode request, ArrayNode messages) {
        var properties = new Properties();
        properties.put("bootstrap.servers", bootstrap);
        properties.put("group.id", request.get("group").asText());
        properties.put("auto.offset.reset", "earliest");
        properties.put("isolation.level", "read_committed");
        try (var consumer = new KafkaConsumer<>(properties, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(request.get("topic").asText()));
            while (messages.size() < request.get("count").asInt()) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    messages.addObject().put("partition", record.partition()).put("offset", record.offset())
                            .put("key", record.key()).put("value", record.value());
                }
            }
            consumer.commitSync();
        }
    }
}
