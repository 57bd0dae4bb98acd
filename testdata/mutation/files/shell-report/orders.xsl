<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:template match="order">{"item": "<xsl:value-of select="@item"/>", "amount": <xsl:value-of select="@amount"/>}</xsl:template>
</xsl:stylesheet>
