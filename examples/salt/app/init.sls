app-config:
  file.managed:
    - name: {{ (opts['root_dir'] ~ '/srv/example/app.conf') | json }}
    - source: salt://app/app.conf.jinja
    - template: jinja
    - makedirs: True

app-reload:
  cmd.run:
    - name: echo "reloaded on port {{ pillar['app']['port'] }}"
    - onchanges:
      - file: app-config
