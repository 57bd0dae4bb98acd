- name: Configure the shop
  hosts: localhost
  vars:
    settings: { workers: 4, regions: [north, south] }
  tasks:
    - name: Write the settings
      ansible.builtin.lineinfile:
        path: /tmp/shop.json
        line: "{{ settings | to_json }}"
        create: true
        mode: "0644"
    - name: Show their checksum
      ansible.builtin.debug:
        msg: "{{ lookup('file', '/tmp/shop.json') | hash('sha256') }}"
