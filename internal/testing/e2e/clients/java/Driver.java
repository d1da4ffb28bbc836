import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/**
 * Argument parsing and output for the programs in this folder. external.go describes the format.
 * Text is ISO 8859-1 throughout, which carries any byte unchanged.
 */
final class Driver implements AutoCloseable {
    final Properties properties = new Properties();
    final List<Header> headers = new ArrayList<>();
    private final PrintStream out = new PrintStream(new BufferedOutputStream(System.out), false, ISO_8859_1);

    Driver(String[] args) {
        for (int i = 1; i < args.length; i++) {
            String[] pair = args[i].split("=", 2);
            if (args[i - 1].equals("-X")) {
                properties.put(pair[0], pair[1]);
            } else if (args[i - 1].equals("-H")) {
                headers.add(new RecordHeader(pair[0], pair[1].getBytes(ISO_8859_1)));
            }
        }
    }

    void failed(String key, Exception error) {
        out.print("failed\t" + key + "\t" + error.toString().replaceAll("\\s", " ") + "\n");
    }

    void record(int partition, long offset, String key, String value) {
        out.print("record\t" + partition + "\t" + offset + "\t" + key + "\t" + value + "\n");
    }

    @Override
    public void close() {
        out.flush();
    }
}
