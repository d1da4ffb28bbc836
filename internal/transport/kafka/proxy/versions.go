package proxy

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Before version 3, Produce has no record headers. From version 13 on, it names topics by id (KIP-516).
	// Version 12 must be served, because the transaction protocol of KIP-890 needs it.
	minProduceVersion = 3
	maxProduceVersion = 12
	// From version 16 on, a Fetch response may name brokers after its records (KIP-951), so it cannot be streamed.
	maxFetchVersion = 15
	hidden          = -1
)

// maxVersions holds the newest version of each API that the gateway serves. A newer version might carry a
// broker's address in a field that the gateway does not rewrite.
var maxVersions = func() (versions [kmsg.MaxKey + 1]int16) {
	for key := range versions {
		versions[key] = hidden
		if request := kmsg.RequestForKey(int16(key)); request != nil {
			versions[key] = request.MaxVersion()
		}
	}
	versions[kmsg.Produce], versions[kmsg.Fetch] = maxProduceVersion, maxFetchVersion
	// These APIs name controllers, or wrap other requests.
	for _, key := range []kmsg.Key{
		kmsg.Vote, kmsg.BeginQuorumEpoch, kmsg.EndQuorumEpoch, kmsg.DescribeQuorum,
		kmsg.Envelope, kmsg.FetchSnapshot, kmsg.UpdateRaftVoter,
	} {
		versions[key] = hidden
	}
	return versions
}()

func maxVersion(key kmsg.Key) int16 {
	if key < 0 || int(key) >= len(maxVersions) {
		return hidden
	}
	return maxVersions[key]
}

func checkVersion(h requestHeader) error {
	newest := maxVersion(h.key)
	switch {
	case newest == hidden:
		return badRequest("API key %d (%s) is not served; connect to a broker directly for it", h.key, h.key.Name())
	case h.version < 0 || h.version > newest:
		return badRequest("%s version %d is not served; let the client negotiate versions, or set it to use at most %d", h.key.Name(), h.version, newest)
	case h.key == kmsg.Produce && h.version < minProduceVersion:
		return badRequest("Produce version %d has no record headers; set the client to use Kafka 0.11 or later", h.version)
	}
	return nil
}

// clampVersions reduces an ApiVersions response to the versions that both the broker and the gateway serve.
func clampVersions(response *kmsg.ApiVersionsResponse) {
	for i := range response.ApiKeys {
		api := &response.ApiKeys[i]
		key := kmsg.Key(api.ApiKey)
		api.MaxVersion = min(api.MaxVersion, maxVersion(key))
		if key == kmsg.Produce || key == kmsg.SASLHandshake {
			// Before 2.11.1, librdkafka compresses or logs in only if version 0 is offered, though it then uses
			// a newer version.
			api.MinVersion = 0
		}
	}
	response.ApiKeys = slices.DeleteFunc(response.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
		return api.MaxVersion < api.MinVersion
	})
}

// tooNewVersions is the response to an ApiVersions request that is too new. It names the version to use (KIP-511).
func tooNewVersions() kmsg.Response {
	response := kmsg.NewPtrApiVersionsResponse()
	response.ErrorCode = kerr.UnsupportedVersion.Code
	response.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.ApiVersions.Int16(), MaxVersion: maxVersion(kmsg.ApiVersions)}}
	return response
}

// refusesVersion reports whether an ApiVersions response is UNSUPPORTED_VERSION, which is always in version 0.
func refusesVersion(frame []byte) bool {
	return len(frame) >= responseHeaderSize+2 && int16(binary.BigEndian.Uint16(frame[responseHeaderSize:])) == kerr.UnsupportedVersion.Code
}
