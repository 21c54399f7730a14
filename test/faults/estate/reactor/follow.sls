{% if data['fun'] == 'cmd.run' %}
follow:
  local.test.echo:
    - tgt: anchor
    - arg: ["follow after {{ data['jid'] }}"]
{% endif %}
