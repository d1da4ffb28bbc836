components:
  schemas:
    Caller:
      additionalProperties: false
      properties:
        name:
          description: The token's name, as the audit log shows it, or local on a gateway without tokens
          type: string
        role:
          enum:
            - read
            - admin
          type: string
      required:
        - name
        - role
      type: object
    Problem:
      additionalProperties: false
      properties:
        detail:
          description: What is wrong, one cause to a line
          type: string
        hint:
          description: The next step
          type: string
        status:
          description: The HTTP status
          format: int64
          type: integer
        title:
          description: The name of the status
          type: string
      required:
        - status
        - title
        - detail
      type: object
  securitySchemes:
    token:
      description: A token from http.tokens in gateway.yaml. Each operation names the role that it needs, and admin includes read. A gateway without tokens needs none from its own machine.
      scheme: bearer
      type: http
info:
  title: Contract Gateway
  version: "1"
openapi: 3.1.0
paths:
  /api/v1/caller:
    get:
      operationId: getCaller
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Caller"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: Show the name and role of the token in use
