package convert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// maxObjects limits the number of contracts that one file can give.
const maxObjects = 1000

// The keys that ODCS defines for each kind of entry. Any other key gives a
// warning, because it may be a misspelt rule.
var (
	documentKeys = strings.Fields(`apiVersion kind id name version status tenant tags servers dataProduct description domain
		schema support price team roles slaDefaultElement slaProperties authoritativeDefinitions customProperties contractCreatedTs context`)
	elementKeys = strings.Fields(`id name physicalName physicalType logicalType description businessName authoritativeDefinitions
		tags customProperties properties relationships quality deprecated synonyms`)
	objectKeys   = append(strings.Fields(`dataGranularityDescription logicalTypeOptions context`), elementKeys...)
	propertyKeys = append(strings.Fields(`required unique primaryKey primaryKeyPosition logicalTypeOptions items map enum
		partitioned partitionKeyPosition classification encryptedName transformSourceObjects transformLogic transformDescription
		examples criticalDataElement semanticType`), elementKeys...)
	qualityKeys = append(strings.Fields(`id name description type metric rule arguments validValues unit severity dimension method
		businessImpact schedule scheduler query engine implementation tags authoritativeDefinitions customProperties`), operators...)
	slaEntryKeys = strings.Fields(`id property value valueExt unit element driver description schedule scheduler
		authoritativeDefinitions customProperties`)
)

func (im *importer) odcs(root *yamlfile.Node) []*contract.Contract {
	kind := root.Require("kind", "ODCS has `kind: DataContract`")
	if word(kind) != "datacontract" {
		kind.Invalid("`DataContract`", "import a data contract")
	}
	version := root.Require("apiVersion", "add `apiVersion: v3.1.0`")
	if !hasRelease(root, "3.") {
		version.Invalid("v3.x", "upgrade the file to ODCS v3")
	}
	if im.file.Failed() {
		return nil
	}
	im.warnUnknownKeys(root, documentKeys)
	status := root.Get("status")
	if slices.Contains([]string{"proposed", "draft", "deprecated", "retired"}, word(status)) {
		im.warn(status, "the status "+status.Shown()+" is dropped: a contract is in force once it is applied")
	}
	for _, channel := range root.Get("support").List() {
		im.warn(channel, "a support channel is not paged; give the owner a route under `owners` in gateway.yaml")
	}
	var contracts []*contract.Contract
	topics := map[string]bool{}
	for _, object := range im.objects(root) {
		c := im.object(root, object)
		if c == nil {
			return nil
		}
		if topics[c.Topic] {
			object.Fail("an earlier object is for the topic "+text.Quote(c.Topic)+" too", "pick one with --object")
		}
		contracts, topics[c.Topic] = append(contracts, c), true
	}
	return contracts
}

// hasRelease reports whether a file's apiVersion starts with the given numbers.
func hasRelease(root *yamlfile.Node, prefix string) bool {
	return strings.HasPrefix(strings.TrimPrefix(word(root.Get("apiVersion")), "v"), prefix)
}

// objects picks the entries of `schema` to import: the entry that Options.Object
// names, or else the entries whose physicalType is topic, or else all entries.
func (im *importer) objects(root *yamlfile.Node) []*yamlfile.Node {
	im.refuseStrayEvents(root)
	all := dataObjects(root)
	if len(all) == 0 {
		cmp.Or(root.Get("schema"), root).Fail("the file describes no data, so there is no topic to make a contract for", "add an entry under `schema`")
		return nil
	}
	var names []string
	var topics, others []*yamlfile.Node
	for _, object := range all {
		if im.options.Object != "" && slices.Contains(objectNames(object), im.options.Object) {
			return []*yamlfile.Node{object}
		}
		names = append(names, textOf(object.Get("name")))
		if word(object.Get("physicalType")) == "topic" {
			topics = append(topics, object)
		} else {
			others = append(others, object)
		}
	}
	if im.options.Object != "" {
		root.Get("schema").Fail("no object is named "+text.Quote(im.options.Object), text.Suggest(im.options.Object, names))
		return nil
	}
	if len(all) > maxObjects {
		root.Get("schema").Fail("the file has more than "+strconv.Itoa(maxObjects)+" objects", "pick one with --object")
		return nil
	}
	if topics == nil {
		return all
	}
	for _, object := range others {
		im.warn(object, object.Get("name").Shown()+" is not a topic, so it is left out; import it with --object")
	}
	return topics
}

func objectNames(object *yamlfile.Node) []string {
	return []string{textOf(object.Get("name")), textOf(object.Get("physicalName")), textOf(object.Get("id"))}
}

func (im *importer) object(root, object *yamlfile.Node) *contract.Contract {
	im.warnUnknownKeys(object, objectKeys)
	server, extension := im.kafkaServer(root), customProperty(object, odcsExtension)
	topic := cmp.Or(get(object, "physicalName"), get(object, "name"))
	named := serverTopic(server)
	if len(dataObjects(root)) == 1 {
		topic = cmp.Or(named, topic)
	} else {
		im.warn(named, "the server's topic is ignored, since the file has several objects")
	}
	var converted mapping
	im.identify(&converted, object, topic, get(root, "version"), owner(root.Get("team")))
	description := root.Get("description")
	converted.set("description", out.Text(cmp.Or(textOf(object.Get("description")), textOf(description.Get("purpose")), textOf(description))))

	fields := fieldImporter{importer: im, paths: map[string]string{}, v30: hasRelease(root, "3.0")}
	format := get(server, "format")
	payload := contract.Format(cmp.Or(word(extension.Get("format")), word(format), "json"))
	switch {
	case extension.Get("schema") != nil:
	case payload.Binary():
		converted.set("format", out.Plain(payload))
		converted.set("fields", fields.properties(object, place{}))
	case payload != contract.FormatJSON:
		converted.set("format", out.Plain(contract.FormatOpaque))
		im.warn(format, "the gateway cannot read "+format.Shown()+", so the contract is opaque")
		for _, property := range object.Get("properties").List() {
			im.warn(property, "no rule of "+property.Get("name").Shown()+" is enforced on an opaque payload")
		}
	default:
		converted.set("fields", fields.properties(object, place{}))
	}
	im.warnUnusedOptions(get(object, "logicalTypeOptions"), "the record", []string{"required"})
	im.warnRelations(object, "the record")
	events := eventsOf(root, object)
	converted.set("events", fields.events(events, payload != contract.FormatJSON && !payload.Binary()))
	converted.set("rules", im.rules(object))
	im.extend(&converted, extension, "", "freshness", "policy")
	c := im.finish(&converted, cmp.Or(extension, object))
	if c == nil {
		return nil
	}
	freshness := im.freshness(root, object, c, fields.paths)
	im.extend(freshness, extension.Get("freshness"), "")
	converted.set("freshness", freshness.nodeOrNil())
	converted.set("policy", copied(extension.Get("policy")))
	c = im.finish(&converted, cmp.Or(extension, object))
	if c != nil {
		im.warnOfEdits(c, append([]*yamlfile.Node{object}, events...))
	}
	return c
}

// kafkaServer returns the first Kafka server, or nil. It warns about later Kafka servers that differ.
func (im *importer) kafkaServer(root *yamlfile.Node) (first *yamlfile.Node) {
	format := func(server *yamlfile.Node) string { return cmp.Or(word(server.Get("format")), "json") }
	for _, server := range root.Get("servers").List() {
		if word(server.Get("type")) != "kafka" {
			continue
		}
		first = cmp.Or(first, server)
		if format(server) != format(first) || textOf(serverTopic(server)) != textOf(serverTopic(first)) {
			im.warn(server, "this server's topic or format differs from the first Kafka server's, which is used")
		}
	}
	return first
}

// serverTopic returns a server's topic. ODCS has no such key, but datacontract-cli
// documents `topic` and writes a custom property with that name.
func serverTopic(server *yamlfile.Node) *yamlfile.Node {
	return cmp.Or(get(server, "topic"), customProperty(server, "topic"))
}

// owner returns the team's name, or else the first current member whose role is owner.
func owner(team *yamlfile.Node) *yamlfile.Node {
	name := get(team, "name")
	if name != nil {
		return name
	}
	for _, member := range cmp.Or(team.Get("members"), team).List() {
		if slices.Contains(strings.Fields(word(member.Get("role"))), "owner") && get(member, "dateOut") == nil {
			return get(member, "username")
		}
	}
	return nil
}

func (im *importer) warnUnknownKeys(n *yamlfile.Node, known []string) {
	for _, entry := range n.Entries() {
		key := entry.Key()
		if slices.Contains(known, key.Text()) {
			continue
		}
		message := key.Shown() + " is not a key of ODCS, and is dropped"
		i := slices.IndexFunc(known, func(name string) bool { return text.Resembles(key.Text(), name) })
		if i >= 0 {
			message += "; did you mean `" + known[i] + "`?"
		}
		im.warn(entry, message)
	}
}
