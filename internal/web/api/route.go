// Package api is the JSON API under /api/v1, and its client. Each route is defined
// once, as a variable. The definition provides the handler, the entry in the OpenAPI
// file and the client's typed call:
//
//	type NoteRequest struct {
//		Topic string `path:"topic" doc:"The topic's name"`
//		Limit int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
//		Body  ops.Note // JSON. A member without omitempty or omitzero is required.
//	}
//
//	var AddNote = define(operation{
//		id: "addNote", method: http.MethodPost, path: "/topics/{topic}/notes", role: auth.Admin,
//		summary: "Add a note to a topic",
//	}, func(ctx context.Context, o *ops.Ops, in NoteRequest) (ops.Notes, error) {
//		return o.Notes().Add(ctx, in.Topic, in.Body)
//	})
//
//	notes, err := api.AddNote.Call(ctx, client, api.NoteRequest{Topic: "orders"})
//
// huma defines the struct tags. The client leaves out a query parameter that has its zero
// value. After changing a route, run `make openapi`.
package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1"

const defaultMaxBody = 64 << 10

// operation describes a route, except for its request and response types.
type operation struct {
	// path is relative to Prefix.
	id, method, path     string
	role                 auth.Role
	summary, description string
	// maxBody is in bytes. Zero means defaultMaxBody.
	maxBody int64
}

// Route is one API route. In holds its parameters and body, and Out is the JSON body of a 200 response.
type Route[In, Out any] struct{ operation }

// TopicRequest names a topic.
type TopicRequest struct {
	Topic string `path:"topic" doc:"The topic's name"`
}

// routes holds a function for each route, which registers the route with a Handler.
var routes []func(*Handler)

// define adds a route to the API. The action receives an Ops whose Actor is the caller.
func define[In, Out any](op operation, action func(context.Context, *ops.Ops, In) (Out, error)) Route[In, Out] {
	type reply struct{ Body Out }
	routes = append(routes, func(h *Handler) {
		huma.Register(h.api, op.humaOperation(h), func(ctx context.Context, in *In) (*reply, error) {
			out, err := action(ctx, h.ops.As(callerOf(ctx).Name), *in)
			if err != nil {
				return nil, h.problemFor(ctx, op, err)
			}
			return &reply{out}, nil
		})
	})
	return Route[In, Out]{op}
}

func (op operation) humaOperation(h *Handler) huma.Operation {
	if op.role != auth.Read && op.role != auth.Admin && op.role != auth.Publish {
		panic("api: route " + op.id + " has no role")
	}
	return huma.Operation{
		OperationID: op.id, Method: op.method, Path: Prefix + op.path,
		Summary: op.summary, Description: op.description,
		DefaultStatus: http.StatusOK,
		MaxBodyBytes:  cmp.Or(op.maxBody, defaultMaxBody),
		// The server's own read timeout applies.
		BodyReadTimeout: -1,
		Security:        []map[string][]string{{securityScheme: {string(op.role)}}},
		Middlewares:     huma.Middlewares{h.authorize(op)},
	}
}
