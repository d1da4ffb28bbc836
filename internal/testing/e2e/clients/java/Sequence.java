import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Usage: Sequence INPUT OUTPUT. A Streams job that copies each record, and numbers each
 * partition's records from 1 in the header "number". The count is in a state store, so processing a
 * record twice changes the numbers. The job runs until it fails, and reports the root cause.
 */
public final class Sequence extends ContextualProcessor<String, String, String, String> {
    private static final String STORE = "count";

    public static void main(String[] args) throws Exception {
        var text = Serdes.String();
        var builder = new StreamsBuilder();
        builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), text, Serdes.Long()));
        builder.stream(args[0], Consumed.with(text, text)).process(Sequence::new, STORE)
                .to(args[1], Produced.with(text, text));
        var dead = new CountDownLatch(1);
        try (var driver = new Driver(args); var streams = new KafkaStreams(builder.build(), driver.properties)) {
            streams.setUncaughtExceptionHandler(error -> {
                while (error.getCause() != null) {
                    error = error.getCause();
                }
                driver.failed("", (Exception) error);
                dead.countDown();
                return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
            });
            streams.start();
            dead.await();
        }
    }

    @Override
    public void process(Record<String, String> record) {
        KeyValueStore<String, Long> store = context().getStateStore(STORE);
        Long seen = store.get(STORE);
        long number = seen == null ? 1 : seen + 1;
        store.put(STORE, number);
        record.headers().add("number", Long.toString(number).getBytes());
        context().forward(record);
    }
}
