swagger: '2.0'
host: api.test
basePath: /v1
paths:
  /a/{id}: &a
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - {name: id, in: path, type: string}
        - {name: q, in: formData, type: array, collectionFormat: pipes, items: {type: integer}}
        - {name: body, in: header, type: string}
  /b/{id}: *a
