# These states write only under the minion's own root_dir, so they are safe to run as any user.
motd:
  file.managed:
    - name: {{ (opts['root_dir'] ~ '/srv/example/motd') | json }}
    - source: salt://motd/motd.jinja
    - template: jinja
    - makedirs: True
