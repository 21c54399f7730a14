app:
  port: 8080
  workers: {{ grains['num_cpus'] * 2 }}
  upstreams:
    {%- for number in range(1, 3) %}
    - db-{{ number }}.example.com
    {%- endfor %}
