import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Usage: ShortLived BOOTSTRAP TOPIC COUNT. Gives every COUNT lines of KEY, tab, VALUE on standard
 * input to a new producer, and exits with status 1 if a record fails.
 */
public final class ShortLived {
    public static void main(String[] args) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().toList();
        int count = Integer.parseInt(args[2]);
        var pool = Executors.newFixedThreadPool(16);
        var runs = new ArrayList<Future<?>>();
        for (int i = 0; i < lines.size(); i += count) {
            var share = lines.subList(i, i + count);
            runs.add(pool.submit(() -> send(args[0], args[1], share)));
        }
        try {
            for (var run : runs) {
                run.get();
            }
        } catch (Exception error) {
            error.printStackTrace();
            System.exit(1);
        }
        pool.shutdown();
    }

    private static Void send(String bootstrap, String topic, List<String> lines) throws Exception {
        // With small batches, several are in flight before the broker has seen this producer.
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", bootstrap, "batch.size", 400, "retry.backoff.max.ms", 200,
                "enable.metrics.push", false, "metric.reporters", "");
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            var results = new ArrayList<Future<?>>();
            for (String line : lines) {
                String[] fields = line.split("\t", 2);
                var record = new ProducerRecord<>(topic, fields[0], fields[1]);
                record.headers().add("contract-version", "1".getBytes(UTF_8));
                results.add(producer.send(record));
            }
            for (var result : results) {
                result.get();
            }
        }
        return null;
    }
}
