<orders>
  <order item="bolt" amount="3"/>
  <order item="nut" amount="2"/>
  <order item="bolt" amount="4"/>
</orders>
