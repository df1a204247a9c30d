schema_version: "1.0"

extension:
  id: snap
  name: "spk-snap"
  version: "1.1.0"
  description: "Checkpoints of the project's memory, and help with conflicts after an upgrade"
  license: MIT

requires:
  speckit_version: ">=0.9.4"

provides:
  commands:
    - name: speckit.snap.checkpoint
      file: commands/speckit.snap.checkpoint.md
      description: "Create, list, restore or delete checkpoints"
    - name: speckit.snap.reconcile
      file: commands/speckit.snap.reconcile.md
      description: "Resolve an upgrade's conflicts, bring rewrites up to date, and mend what it broke"

hooks:
  before_constitution:
    command: speckit.snap.checkpoint
    optional: false
    description: "Save an unnamed checkpoint before the constitution changes"
  before_implement:
    command: speckit.snap.checkpoint
    optional: false
    description: "Save an unnamed checkpoint before implementation"
