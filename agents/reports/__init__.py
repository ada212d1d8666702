"""Results for people: in a terminal, a spreadsheet or a page. Agents' names stay text in each."""

from golf_agents.reports.document import Answer, Section
