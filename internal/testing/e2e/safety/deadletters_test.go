//go:build e2e

package safety

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/testing/e2e/rig"
)

const thirtyDays = "2592000000"

// A deadLetterFixture is a gateway on the secured cluster. It usually logs in as the Kafka user "keeper", who may
// describe ACLs and has every permission on topics whose names start with "kept".
type deadLetterFixture struct {
	securedCluster
	gateway *rig.Gateway
}

func contractWith(topic, policy string) string {
	return "topic: " + topic + "\nversion: 1\nowner: payments\nfields: {total: number}\npolicy: {default_version: 1, " + policy + "}\n"
}

func (s securedCluster) allowSeeingACLs(t *testing.T, user string) {
	t.Helper()
	acl := kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral).Clusters().Allow("User:" + user).AllowHosts("*").Operations(kadm.OpDescribe)
	_, err := s.Admin.CreateACLs(t.Context(), acl)
	rig.Must(t, err)
	s.awaitACLs(t, acl, 1)
}

func (s securedCluster) testDeadLetterTopics(t *testing.T) {
	for _, prefix := range []string{"kept", "dead-letter.kept", "_gateway."} {
		_, err := s.Admin.CreateACLs(t.Context(), acls("keeper", prefix, kadm.OpAll))
		rig.Must(t, err)
	}
	s.allowSeeingACLs(t, "keeper")
	s.allow(t, "writer", "kept", kadm.OpWrite)

	long := "kept-" + strings.Repeat("n", 240)
	files := map[string]string{}
	for topic, policy := range map[string]string{
		"kept-refunds": "dead_letter_topic: kept-shared", "kept-invoices": "dead_letter_topic: kept-app, dead_letter_retention: 1h",
		"kept-salaries": "", "kept-auto": "", "kept-large": "", "kept-clash.a": "", long: "",
	} {
		s.CreateTopic(t, topic, 1, nil)
		files[topic[:min(len(topic), 20)]+".yaml"] = contractWith(topic, policy)
	}
	s.CreateTopic(t, "kept-app", 1, map[string]*string{"retention.ms": new("604800000")})
	rig.Must(t, franz(t, s.Bootstrap(rig.Plaintext)).ProduceSync(rig.Context(t), &kgo.Record{Topic: "kept-app", Value: []byte(good)}).FirstErr())
	s.CreateTopic(t, deadLetters("kept-clash_a"), 1, nil)
	k := deadLetterFixture{s, s.StartGateway(t, rig.GatewayOptions{Listener: rig.SASL, Config: s.kafkaSection(t, rig.SASL, "keeper"), Contracts: files})}

	t.Run("a shared topic keeps its retention", k.testSharedRetention)
	t.Run("an application keeps its topic", k.testApplicationsTopic)
	t.Run("a DENY on the source stops letters", k.testDeniedReader)
	t.Run("an auto-created topic keeps 30 days", k.testAutoCreated)
	t.Run("the topic grows with its source", k.testRaisedLimit)
	t.Run("a colliding name fails with the cause", func(t *testing.T) {
		k.wantRejected(t, "kept-clash.a", "collides")
		k.checkCommand(t, 1, "collides", "status", "kept-clash.a")
	})
	t.Run("a long name is shortened", func(t *testing.T) {
		rig.Must(t, k.produce(t, long, good, bad))
		if written := len(k.Read(t, long)); written != 1 {
			t.Errorf("%d records were written", written)
		}
		k.checkCommand(t, 0, "wrong_type", "dlq", "list", long)
	})
	t.Run("status says that hidden ACLs are unchecked", func(t *testing.T) {
		gateway, topic := s.startForNewTopic(t, rig.SASL, "")
		awaitLog(t, gateway, "--add --allow-principal User:gateway --operation Describe --cluster")
		restricted := deadLetterFixture{s, gateway}
		restricted.checkCommand(t, 0, "the ACLs are unchecked", "status")
		restricted.checkCommand(t, 0, "the ACLs are unchecked", "status", topic)
		rig.Must(t, restricted.produce(t, topic, good, bad))
		wantStored(t, s.Cluster, topic, 1, 1)

		s.allowSeeingACLs(t, "gateway")
		if output := restricted.checkCommand(t, -1, topic, "status"); strings.Contains(output, "unchecked") {
			t.Errorf("with the permission, status says:\n%s", output)
		}
	})
}

func (k deadLetterFixture) testSharedRetention(t *testing.T) {
	rig.Must(t, k.produce(t, "kept-refunds", bad))
	k.CreateTopic(t, "kept-clicks", 1, nil)
	k.wantApplyRefused(t, contractWith("kept-clicks", "dead_letter_topic: kept-shared, dead_letter_retention: 1h"), "also takes the letters of other topics")
	k.wantApplyRefused(t, contractWith("kept-clicks", "dead_letter_topic: none"), "cannot turn dead letters on or off")
	k.awaitSetting(t, "kept-shared", "retention.ms", thirtyDays)
}

func (k deadLetterFixture) testApplicationsTopic(t *testing.T) {
	if err := k.produce(t, "kept-app", good); err != nil {
		t.Errorf("the application's producer got %v", err)
	}
	k.checkCommand(t, 1, "holds an application's records", "status", "kept-invoices")
	k.wantRejected(t, "kept-invoices", "holds an application's records")
	k.awaitSetting(t, "kept-app", "retention.ms", "604800000")
	if held := len(k.Read(t, "kept-app")); held != 2 {
		t.Errorf("the application's topic holds %d records, and it wrote 2", held)
	}
	k.CreateTopic(t, "kept-idle", 1, nil)
	k.wantApplyRefused(t, contractWith("kept-views", "dead_letter_topic: kept-app, dead_letter_retention: 1h"), "holds an application's records")
	k.wantApplyRefused(t, contractWith("kept-views", "dead_letter_topic: kept-idle"), "may be an application's")
}

func (k deadLetterFixture) testDeniedReader(t *testing.T) {
	const topic = "kept-salaries"
	k.allow(t, "analyst", "kept", kadm.OpRead)
	k.allow(t, "analyst", "dead-letter.kept", kadm.OpRead)
	deny := kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).Topics("kept-sal").Deny("User:analyst").DenyHosts("*").Operations(kadm.OpRead)
	_, err := k.Admin.CreateACLs(t.Context(), deny)
	rig.Must(t, err)
	k.awaitACLs(t, deny, 1)

	k.wantRejected(t, topic, "has a DENY ACL that its dead-letter topic")
	k.wantRemedyKeepsAnalystOut(t, topic, "--deny-principal User:analyst")
}

// wantRemedyKeepsAnalystOut runs the kafka-acls.sh command that `gateway status` suggests. The gateway must then
// write dead letters, and the user "analyst" must be unable to read them.
func (k deadLetterFixture) wantRemedyKeepsAnalystOut(t *testing.T, topic, inRemedy string) {
	t.Helper()
	if k.Exists(t, deadLetters(topic)) {
		t.Fatal("a letter was written")
	}
	remedy := regexp.MustCompile(`kafka-acls.sh .*`).FindString(k.checkCommand(t, 1, inRemedy, "status", topic))
	awaitLog(t, k.gateway, remedy)
	k.runAsAdmin(t, []string{remedy})
	rig.Eventually(t, "letters to be written", func(context.Context) error { return k.produce(t, topic, bad) })
	wantStored(t, k.Cluster, topic, 1, 1)

	analyst := franz(t, k.Bootstrap(rig.SASL), kgo.SASL(scramAs("analyst")), kgo.ConsumeTopics(deadLetters(topic)))
	wantError(t, "the denied user's read", analyst.PollFetches(rig.Context(t)).Err(), kerr.TopicAuthorizationFailed)
}

// Brokers with allow.everyone.if.no.acl.found let anyone read a topic that has no ACL.
func TestDeadLettersAreNotReadableByEveryone(t *testing.T) {
	const topic = "salaries"
	users := map[string]string{}
	for _, user := range []string{"admin", "keeper", "writer", "analyst"} {
		users[user] = password(user)
	}
	s := securedCluster{Cluster: rig.StartCluster(t, rig.ClusterOptions{Users: users, Properties: map[string]string{"allow.everyone.if.no.acl.found": "true"}})}
	s.CreateTopic(t, topic, 1, nil)
	s.allow(t, "keeper", topic, kadm.OpRead, kadm.OpDescribeConfigs)
	s.allow(t, "writer", topic, kadm.OpWrite)
	k := deadLetterFixture{s, s.start(t, rig.SASL, s.kafkaSection(t, rig.SASL, "keeper"), topic)}

	k.wantRejected(t, topic, "let every user read the letters")
	k.wantRemedyKeepsAnalystOut(t, topic, "--allow-principal User:keeper")
}

func (k deadLetterFixture) testAutoCreated(t *testing.T) {
	const topic = "kept-auto"
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: new(deadLetters(topic))}}, true
	_, err := request.RequestWith(t.Context(), franz(t, k.Bootstrap(rig.Plaintext)))
	rig.Must(t, err)
	k.Leaders(t, deadLetters(topic))
	rig.Must(t, k.produce(t, topic, good, bad))
	k.awaitSetting(t, deadLetters(topic), "retention.ms", thirtyDays)

	// The gateway keeps a retention that an administrator has set, and `gateway status` shows that retention.
	k.set(t, deadLetters(topic), "retention.ms", "172800000")
	output := k.checkCommand(t, -1, "dead_letter_retention", "status", topic)
	if !regexp.MustCompile(`dead_letter_retention +2d +kafka`).MatchString(output) {
		t.Errorf("status says:\n%s", output)
	}
}

func (k deadLetterFixture) testRaisedLimit(t *testing.T) {
	const topic = "kept-large"
	rig.Must(t, k.produce(t, topic, bad))
	k.set(t, topic, "max.message.bytes", "4000000")
	var large strings.Builder
	for large.Len() < 3_500_000 {
		large.WriteString(rand.Text())
	}
	rig.Must(t, k.produce(t, topic, good, large.String()))
	wantStored(t, k.Cluster, topic, 1, 2)
}

// produce sends one batch without retrying, and returns the error code and message from the gateway's response.
func (k deadLetterFixture) produce(t *testing.T, topic string, values ...string) error {
	t.Helper()
	w := dial(t, k.gateway.Addr, nil)
	defer w.Close()
	_, err := w.login(t.Context(), scramAs("writer"))
	rig.Must(t, err)
	response, err := produceRequest(topic, values...).RequestWith(t.Context(), w)
	rig.Must(t, err)
	partition := response.Topics[0].Partitions[0]
	err = kerr.ErrorForCode(partition.ErrorCode)
	if err != nil && partition.ErrorMessage != nil {
		return fmt.Errorf("%w: %s", err, *partition.ErrorMessage)
	}
	return err
}

// wantRejected requires that a batch with a bad record fails with INVALID_RECORD and a message that contains
// cause. It also requires that a batch of good records is written to the topic.
func (k deadLetterFixture) wantRejected(t *testing.T, topic, cause string) {
	t.Helper()
	err := k.produce(t, topic, good, bad)
	if !errors.Is(err, kerr.InvalidRecord) || !strings.Contains(err.Error(), cause) {
		t.Errorf("the batch with a bad record got %v, want INVALID_RECORD and %q", err, cause)
	}
	rig.Must(t, k.produce(t, topic, good))
	if written := len(k.Read(t, topic)); written != 1 {
		t.Errorf("%d records were written, want the clean batch's", written)
	}
}

// checkCommand runs a gateway command, requires that its output contains text, and returns the output. It also
// checks the exit status, unless status is negative.
func (k deadLetterFixture) checkCommand(t *testing.T, status int, text string, args ...string) string {
	t.Helper()
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	cmd := rig.Command(rig.Context(t), binary, append(args, "--server", k.gateway.URL)...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		rig.Must(t, err)
	}
	if status >= 0 && cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), text) {
		t.Errorf("%v: want exit status %d and %q, got %s and:\n%s", args, status, text, cmd.ProcessState, output)
	}
	return string(output)
}

func (k deadLetterFixture) wantApplyRefused(t *testing.T, contract, cause string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "contract.yaml")
	rig.Must(t, os.WriteFile(path, []byte(contract), 0o600))
	k.checkCommand(t, 2, cause, "apply", "--force", path)
}

func (k deadLetterFixture) set(t *testing.T, topic, key, value string) {
	t.Helper()
	_, err := k.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, topic)
	rig.Must(t, err)
	k.awaitSetting(t, topic, key, value)
}

func (k deadLetterFixture) awaitSetting(t *testing.T, topic, key, want string) {
	t.Helper()
	rig.Eventually(t, key+" of "+topic, func(ctx context.Context) error {
		described, err := k.Admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return err
		}
		for _, c := range described[0].Configs {
			if c.Key == key && c.MaybeValue() == want {
				return nil
			}
		}
		return fmt.Errorf("it is not %s", want)
	})
}
