topic: earthquakes
version: 1
owner: seismology
description: GeoJSON features from the USGS earthquake feed.
fields:
  type: {type: string, enum: [Feature]}
  id: {type: string, pattern: "^[a-z]{2}[0-9a-z]+$"}
  geometry:
    type: object
    fields:
      type: {type: string, enum: [Point]}
      coordinates: {type: array, items: number, min_length: 3, max_length: 3}
  properties:
    type: object
    fields:
      mag: {type: number, min: -2, max: 10}
      place: {type: string, min_length: 1}
      time: {type: timestamp, format: unix_ms}
      updated: {type: timestamp, format: unix_ms}
      tz: {type: int32, min: -720, max: 840}
      url: &link {type: string, pattern: "^https://earthquake\\.usgs\\.gov/"}
      detail: *link
      felt: {type: integer, min: 0, nullable: true}
      cdi: &intensity {type: number, min: 0, max: 12, nullable: true}
      mmi: *intensity
      alert: {type: string, enum: [green, yellow, orange, red], nullable: true}
      status: {type: string, enum: [automatic, reviewed, deleted]}
      tsunami: {type: integer, min: 0, max: 1}
      sig: {type: integer, min: 0}
      net: {type: string, min_length: 2, max_length: 2}
      code: string
      ids: string
      sources: string
      types: string
      nst: {type: integer, min: 0, max_null: 40%}
      dmin: {type: number, min: 0, max_null: 30%}
      rms: {type: number, min: 0, max_null: 2%}
      gap: {type: number, min: 0, max: 360, max_null: 30%}
      magType: string
      type: string
      title: string
freshness:
  every: 1h
policy:
  unknown_fields: forbid
