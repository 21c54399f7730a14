host: {{ grains['id'] }}
