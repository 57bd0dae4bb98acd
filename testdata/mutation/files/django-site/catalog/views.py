from rest_framework import generics, serializers

from .models import Product


class ProductSerializer(serializers.ModelSerializer):
    class Meta:
        model = Product
        fields = ("name", "price")


class ProductList(generics.ListAPIView):
    queryset = Product.objects.order_by("name")
    serializer_class = ProductSerializer
