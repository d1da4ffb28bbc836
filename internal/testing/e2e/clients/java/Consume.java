import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Usage: Consume TOPIC GROUP COUNT. Reports at least COUNT records, and commits. */
public final class Consume {
    public static void main(String[] args) {
        var bytes = new ByteArrayDeserializer();
        try (var driver = new Driver(args)) {
            driver.properties.put("group.id", args[1]);
            driver.properties.put("auto.offset.reset", "earliest");
            try (var consumer = new KafkaConsumer<>(driver.properties, bytes, bytes)) {
                consumer.subscribe(List.of(args[0]));
                for (int left = Integer.parseInt(args[2]); left > 0; ) {
                    for (var record : consumer.poll(Duration.ofSeconds(1))) {
                        driver.record(record.partition(), record.offset(),
                                new String(record.key(), ISO_8859_1), new String(record.value(), ISO_8859_1));
                        left--;
                    }
                }
                consumer.commitSync();
            }
        }
    }
}
