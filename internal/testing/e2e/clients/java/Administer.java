import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;

/**
 * Usage: Administer TOPIC PARTITIONS. Creates the topic. Then, for each broker that DescribeCluster
 * lists, reports the broker's address and the node.id from the broker's own configuration.
 */
public final class Administer {
    public static void main(String[] args) throws Exception {
        try (var driver = new Driver(args); var admin = Admin.create(driver.properties)) {
            var topic = new NewTopic(args[0], Optional.of(Integer.parseInt(args[1])), Optional.empty());
            admin.createTopics(List.of(topic)).all().get();
            for (var node : admin.describeCluster().nodes().get()) {
                var broker = new ConfigResource(ConfigResource.Type.BROKER, node.idString());
                var settings = admin.describeConfigs(List.of(broker)).all().get().get(broker);
                driver.record(0, 0, settings.get("node.id").value(), node.host() + ":" + node.port());
            }
        }
    }
}
