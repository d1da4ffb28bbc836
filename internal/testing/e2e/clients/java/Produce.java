import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Usage: Produce TOPIC. Sends each line of standard input, and reports the records that fail. */
public final class Produce {
    public static void main(String[] args) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, ISO_8859_1));
        var bytes = new ByteArraySerializer();
        try (var driver = new Driver(args);
                var producer = new KafkaProducer<>(driver.properties, bytes, bytes)) {
            for (String line; (line = input.readLine()) != null; ) {
                String[] fields = line.split("\t", 2);
                String key = fields[0];
                var record = new ProducerRecord<>(
                        args[0], null, key.getBytes(ISO_8859_1), fields[1].getBytes(ISO_8859_1), driver.headers);
                producer.send(record, (metadata, error) -> {
                    if (error != null) {
                        driver.failed(key, error);
                    }
                });
            }
        }
    }
}
