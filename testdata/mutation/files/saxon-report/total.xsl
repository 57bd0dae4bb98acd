<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/"><total><xsl:value-of select="sum(//@amount)"/></total></xsl:template>
</xsl:stylesheet>
