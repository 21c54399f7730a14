{% for rule in ['first', 'second'] %}
{{ rule }}:
  local.test.echo:
    - tgt: anchor
    - arg: ["{{ rule }} after {{ data['data']['mark'] }}"]
{% endfor %}
