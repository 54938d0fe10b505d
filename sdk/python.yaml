project_name_override: planeyard-client
package_name_override: planeyard_client
post_hooks: []
content_type_overrides:
  application/yaml: application/octet-stream
