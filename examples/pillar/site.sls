site:
  name: Maldon
  motto: No servers were kept running to write this file.
