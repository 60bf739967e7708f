# export ADMIN_TOKEN=any-text-will-do
# mcpprobe test examples/expenses.yaml --var ADMIN_TOKEN -e ADMIN_TOKEN -- python examples/expenses.py
setup:
  - call: add_expense
    args: {item: Tea, amount: 1.1}
    save: {tea: structuredContent.id}
  - call: add_expense
    args: {item: Cake, amount: 2.2}

teardown:
  - call: delete_expenses
    args: {token: "${ADMIN_TOKEN}"}

tests:
  - name: expenses are listed with their total
    steps:
      - call: list_expenses
        timeout: 10
        expect:
          structured:
            expenses:
              $unordered:
                - {item: Tea, id: "${tea}", added: {$matches: '^\d{4}-\d\d-\d\dT[\d:.]+Z$'}}
                - {item: Cake, amount: 2.2}
            total: {$approx: 3.3}

  - name: only the administrator can delete
    steps:
      - call: delete_expenses
        args: {token: a-wrong-one, item: Tea}
        expect: {error: true, contains: The token is wrong.}
      - call: delete_expenses
        args: {token: "${ADMIN_TOKEN}", item: Tea}
        expect: {text: Deleted 1.}
      - call: list_expenses
        expect:
          structured:
            expenses: [{item: Cake}]
