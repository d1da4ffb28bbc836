package convert

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// ODCS has no event types. So the topic's object lists the common fields, and each event type is a further object with
// the fields that it adds. A contract's rules are ODCS's custom quality rules.

const (
	// eventOf is the key, in the extension of an event's object, that names the topic's object.
	eventOf = "event_of"
	// ruleEngine is the `engine` of the quality rules that the gateway runs.
	ruleEngine = "contract-gateway"
)

// eventObjects returns an object for each event type.
func (e *exporter) eventObjects() (objects []*yaml.Node, _ error) {
	defer func() { e.event = "" }()
	for i, printed := range e.printed.Get("events").Entries() {
		event := e.c.Events[i]
		e.event = event.Name
		var object, extension mapping
		object.set("name", out.Quoted(event.Name))
		object.set("physicalType", out.Plain("event"))
		object.set("logicalType", out.Plain("object"))
		object.set("description", out.Text(event.Description))
		err := e.describe(&object, event.Root, event.Schema)
		if err != nil {
			return nil, err
		}
		object.set("quality", e.qualityRules(printed.Get("rules")))
		extension.set(eventOf, out.Quoted(e.c.Topic))
		extension.overlay(printed, "description", "fields", "rules")
		object.set("customProperties", extensionProperty(&extension))
		objects = append(objects, object.node())
	}
	return objects, nil
}

func (e *exporter) qualityRules(rules *yamlfile.Node) *yaml.Node {
	var entries []*yaml.Node
	for _, rule := range rules.Entries() {
		var m out.Map
		m.Set("name", out.Quoted(rule.Key().Text()))
		m.Set("type", out.Plain("custom"))
		m.Set("engine", out.Plain(ruleEngine))
		m.Set("implementation", copied(rule))
		entries = append(entries, m.Node())
	}
	return list(entries...)
}

// rules converts the quality rules of an object that are the gateway's own, and warns of the others.
func (im *importer) rules(object *yamlfile.Node) *yaml.Node {
	var rules out.Map
	for _, rule := range object.Get("quality").List() {
		if word(rule.Get("engine")) != ruleEngine {
			im.warnQuality(rule, "the record")
			continue
		}
		im.warnUnknownKeys(rule, qualityKeys)
		if readQualityRule(rule).limit != nil || readQualityRule(rule).mild {
			im.warn(rule, "this rule's threshold and severity are dropped; give its `implementation` a `require` and a `max_failing`")
		}
		rules.Set(rule.Require("name", "name the rule").Name(), copied(rule.Require("implementation", "give its condition in CEL")))
	}
	return rules.Node()
}

// topicOf returns the node that names the topic's object, if object is an event type.
func topicOf(object *yamlfile.Node) *yamlfile.Node {
	return customProperty(object, odcsExtension).Get(eventOf)
}

// dataObjects returns the entries of `schema` that are not event types.
func dataObjects(root *yamlfile.Node) []*yamlfile.Node {
	return slices.DeleteFunc(slices.Clone(root.Get("schema").List()), func(object *yamlfile.Node) bool { return topicOf(object) != nil })
}

// eventsOf returns the objects that are event types of topic.
func eventsOf(root, topic *yamlfile.Node) []*yamlfile.Node {
	return slices.DeleteFunc(slices.Clone(root.Get("schema").List()), func(object *yamlfile.Node) bool {
		return topicOf(object) == nil || textOf(topicOf(object)) != textOf(topic.Get("name"))
	})
}

func (im *importer) refuseStrayEvents(root *yamlfile.Node) {
	names := map[string]bool{}
	for _, object := range dataObjects(root) {
		names[textOf(object.Get("name"))] = true
	}
	for _, object := range root.Get("schema").List() {
		topic := topicOf(object)
		if topic != nil && !names[textOf(topic)] {
			topic.Fail("no object is named "+topic.Shown(), "give the `name` of the object for this event's topic")
		}
	}
}

// events converts the event types of a topic. It returns nil if there are none.
func (im *fieldImporter) events(objects []*yamlfile.Node, opaque bool) *yaml.Node {
	var events out.Map
	for _, object := range objects {
		im.warnUnknownKeys(object, objectKeys)
		extension := customProperty(object, odcsExtension)
		var m mapping
		m.set("description", out.Text(textOf(object.Get("description"))))
		switch {
		case opaque:
			im.warn(get(object, "properties"), "no property is enforced on an opaque payload")
		case extension.Get("schema") == nil:
			m.set("fields", im.properties(object, place{}))
		}
		m.set("rules", im.rules(object))
		im.warnUnusedOptions(get(object, "logicalTypeOptions"), "the record", []string{"required"})
		im.warnRelations(object, "the record")
		im.extend(&m, extension, "", eventOf)
		events.Set(object.Require("name", "name the event type").Name(), m.node())
	}
	return events.Node()
}

// warnOfEdits warns of each object whose properties only show a schema, and differ from those of a fresh export of c.
// objects are those of the topic and then of its events.
func (im *importer) warnOfEdits(c *contract.Contract, objects []*yamlfile.Node) {
	var exported []*yamlfile.Node
	for i, object := range objects {
		if customProperty(object, odcsExtension).Get("schema") == nil {
			continue
		}
		if exported == nil {
			exported = exportedTree(c, ToODCS).Get("schema").List()
		}
		if i >= len(exported) || !sameValue(exported[i].Get("properties"), object.Get("properties")) {
			im.warn(cmp.Or(object.Get("properties"), object), "`properties` was edited after the export, and is ignored: the schema under `"+odcsExtension+"` holds the rules")
		}
	}
}
