project: transform
---
program: STATEMENTS
type: transform
sections:
  MAIN:
    - step: GROUP
      xslt:
        file: statements.xsl
